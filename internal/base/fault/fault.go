// Package fault is the error that users see: a stable code for programs, a
// message naming the cause, and a hint on what to do next. Each surface maps
// faults to its exit codes, statuses or tool results in one place.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Codes that more than one package raises. Others are declared where they arise.
const (
	Usage           = "USAGE" // the command line is wrong; exit code 2
	InvalidArgs     = "INVALID_ARGS"
	InvalidFormat   = "INVALID_FORMAT"
	FileNotFound    = "FILE_NOT_FOUND"
	NotFound        = "NOT_FOUND"
	LimitExceeded   = "LIMIT_EXCEEDED"
	ConsentRequired = "CONSENT_REQUIRED"
	Interrupted     = "INTERRUPTED"
	Failed          = "FAILED" // an error that nobody classified
)

// An Error is a failure explained for the user.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	Details any    `json:"details,omitempty"`

	cause error
}

// New formats a fault as [fmt.Errorf] does, so %w keeps the cause.
func New(code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: err}
}

// WithHint sets what the user can do about the fault.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithDetails attaches data that is shown as JSON beside the message.
func (e *Error) WithDetails(details any) *Error {
	e.Details = details
	return e
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// From presents any error as a fault. The message is the whole chain's, and the
// code, hint and details are those of the outermost fault in it.
func From(err error) *Error {
	shown := Error{Code: Failed}
	if found, ok := errors.AsType[*Error](err); ok {
		shown = *found
	} else if errors.Is(err, context.Canceled) {
		shown.Code = Interrupted
	}
	shown.Message, shown.cause = err.Error(), err
	return &shown
}

// Has reports whether err is a fault with the given code.
func Has(err error, code string) bool {
	return err != nil && From(err).Code == code
}
