// Command wheel puts a built program into a Python wheel, under both its names.
//
//	wheel PROGRAM GOOS GOARCH VERSION FOLDER
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

// platforms are the wheel tags of each target. A static program runs on glibc and musl alike.
var platforms = map[string]string{
	"linux/amd64":   "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
	"linux/arm64":   "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
	"darwin/amd64":  "macosx_12_0_x86_64",
	"darwin/arm64":  "macosx_12_0_arm64",
	"windows/amd64": "win_amd64",
	"windows/arm64": "win_arm64",
}

const metadata = `Metadata-Version: 2.4
Name: comfysmith
Version: %s
Summary: Run, repair, edit and extend ComfyUI workflows
License-Expression: MIT
License-File: LICENSE
Description-Content-Type: text/markdown

%s`

func main() {
	if len(os.Args) != 6 || platforms[os.Args[2]+"/"+os.Args[3]] == "" {
		log.Fatal("usage: wheel PROGRAM linux|darwin|windows amd64|arm64 VERSION FOLDER")
	}
	if err := write(os.Args[1], platforms[os.Args[2]+"/"+os.Args[3]], os.Args[4], os.Args[5]); err != nil {
		log.Fatal(err)
	}
}

func write(program, platform, version, folder string) (failure error) {
	var content bytes.Buffer
	archive, record := zip.NewWriter(&content), ""
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		failure = errors.Join(failure, err)
		return data
	}
	add := func(name string, mode fs.FileMode, data []byte) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		header.SetMode(mode)
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = file.Write(data)
		}
		failure = errors.Join(failure, err)
		sum := sha256.Sum256(data)
		record += fmt.Sprintf("%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(data))
	}
	stem := "comfysmith-" + version
	// As scripts, not entry points: starting Python would take longer than most commands.
	for _, name := range []string{"comfysmith", "comfyui-skill"} {
		add(stem+".data/scripts/"+name+filepath.Ext(program), 0o755, read(program))
	}
	info, tags := stem+".dist-info/", "Tag: py3-none-"+strings.ReplaceAll(platform, ".", "\nTag: py3-none-")
	add(info+"METADATA", 0o644, fmt.Appendf(nil, metadata, version, read("README.md")))
	add(info+"licenses/LICENSE", 0o644, read("LICENSE"))
	add(info+"WHEEL", 0o644, []byte("Wheel-Version: 1.0\nGenerator: comfysmith\nRoot-Is-Purelib: false\n"+tags+"\n"))
	add(info+"RECORD", 0o644, []byte(record+info+"RECORD,,\n"))
	if err := errors.Join(failure, archive.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, stem+"-py3-none-"+platform+".whl"), content.Bytes(), 0o644)
}
