package media

import (
	"bytes"
	"compress/zlib"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"comfysmith/internal/workflow/doc"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

func (f *file) png() error {
	for at := int64(len(pngSignature)); !f.complete(); {
		header, err := f.read(at, 8)
		if err != nil {
			return err
		}
		length := bigEndian(header[:4])
		switch kind := string(header[4:]); kind {
		case "IEND":
			return nil
		case "tEXt", "zTXt", "iTXt", "comf", "eXIf": // ComfyUI's animated PNGs use comf
			body, err := f.read(at+8, length)
			if err == nil {
				err = f.pngChunk(kind, body)
			}
			if err != nil {
				return err
			}
		}
		at += 8 + length + 4
	}
	return nil
}

func (f *file) pngChunk(kind string, body []byte) (err error) {
	if kind == "eXIf" {
		return f.exif(body)
	}
	name, text, _ := bytes.Cut(body, []byte{0})
	if !wanted(string(name)) {
		return nil
	}
	compressed := kind == "zTXt"
	switch {
	case kind == "zTXt" && len(text) > 0:
		text = text[1:]
	case kind == "iTXt" && len(text) > 1:
		compressed = text[0] == 1
		_, text, _ = bytes.Cut(text[2:], []byte{0}) // language
		_, text, _ = bytes.Cut(text, []byte{0})     // translated name
	}
	if compressed {
		if text, err = f.inflate(text); err != nil {
			return err
		}
	}
	if kind != "iTXt" {
		text = fromLatin1(text)
	}
	f.tag(string(name), text)
	return nil
}

func (f *file) inflate(packed []byte) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errDamaged
	}
	text, err := io.ReadAll(io.LimitReader(r, doc.MaxSize-f.inflated+1))
	if err != nil {
		return nil, errDamaged
	}
	if f.inflated += int64(len(text)); f.inflated > doc.MaxSize {
		return nil, doc.TooLarge()
	}
	return text, nil
}

// fromLatin1 decodes a field that its format declares as Latin-1. Browsers write
// UTF-8 there regardless, which is kept.
func fromLatin1(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	decoded, _ := charmap.ISO8859_1.NewDecoder().Bytes(text) // every byte is a character
	return decoded
}

func (f *file) webp() error {
	header, err := f.read(4, 4)
	if err != nil {
		return err
	}
	for at, end := int64(12), 8+littleEndian(header); at < end; {
		if header, err = f.read(at, 8); err != nil {
			return err
		}
		length := littleEndian(header[4:])
		if string(header[:4]) == "EXIF" {
			body, err := f.read(at+8, length)
			if err != nil {
				return err
			}
			return f.exif(body)
		}
		if at += 8 + length; at > f.size {
			return errTruncated
		}
		at += length % 2
	}
	return nil
}

// exif reads the text fields of the first directory, where ComfyUI writes
// "workflow:{...}" and "prompt:{...}" under whichever tags are free.
func (f *file) exif(tiff []byte) error {
	const entrySize, ascii, undefined = 12, 2, 7
	tiff = bytes.TrimPrefix(tiff, []byte("Exif\x00\x00"))
	number := bigEndian
	if bytes.HasPrefix(tiff, []byte("II")) {
		number = littleEndian
	}
	directory := cursor{data: tiff}
	directory.take(4)
	directory.take(number(directory.take(4)) - 8)
	unread := int64(len(tiff)) // fields do not overlap, so together they are no longer
	for range number(directory.take(2)) {
		entry := directory.take(entrySize)
		if directory.short {
			break
		}
		length := number(entry[4:8])
		if typ := number(entry[2:4]); typ != ascii && typ != undefined || length <= 4 {
			continue
		}
		field := cursor{data: tiff}
		field.take(number(entry[8:]))
		name, text, _ := bytes.Cut(field.take(length), []byte(":"))
		if unread -= length; field.short || unread < 0 {
			return errDamaged
		}
		f.tag(string(name), text)
	}
	if directory.short {
		return errDamaged
	}
	return nil
}
