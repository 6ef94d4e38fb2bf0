// Package version names the release.
package version

// Number is the release's version. Packaging overrides it with -ldflags -X.
var Number = "0.1.0"
