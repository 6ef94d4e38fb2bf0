package media

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"

	"comfysmith/internal/workflow/doc"
)

func (f *file) flac() error {
	const lastBlock, commentBlock = 0x80, 4
	for at := int64(4); ; {
		header, err := f.read(at, 4)
		if err != nil {
			return err
		}
		length := bigEndian(header[1:])
		if header[0]&^lastBlock == commentBlock {
			body, err := f.read(at+4, length)
			if err != nil {
				return err
			}
			return f.vorbisComments(body)
		}
		if header[0]&lastBlock != 0 {
			return nil
		}
		at += 4 + length
	}
}

func (f *file) vorbisComments(block []byte) error {
	c := cursor{data: block}
	c.take(littleEndian(c.take(4))) // the encoder's name
	for count := littleEndian(c.take(4)); count > 0 && !c.short; count-- {
		name, text, _ := bytes.Cut(c.take(littleEndian(c.take(4))), []byte("="))
		f.tag(string(name), text)
	}
	if c.short {
		return errDamaged
	}
	return nil
}

// ogg reads the comments, which are the second packet: it starts on the second
// page and runs on for as long as a page ends in a full segment.
func (f *file) ogg() error {
	const headerSize, fullSegment = 27, 255
	var packet []byte
	for at, page := int64(0), 0; ; page++ {
		header, err := f.read(at, headerSize)
		if err != nil {
			return err
		}
		if !bytes.HasPrefix(header, []byte("OggS")) {
			return errDamaged
		}
		segments, err := f.read(at+headerSize, int64(header[headerSize-1]))
		if err != nil {
			return err
		}
		at += headerSize + int64(len(segments))
		var length int64
		ended := false
		for _, segment := range segments {
			length += int64(segment)
			ended = ended || segment < fullSegment
		}
		body, err := f.read(at, length)
		if err != nil {
			return err
		}
		if at += length; page == 0 {
			continue
		}
		if packet = append(packet, body...); len(packet) > doc.MaxSize {
			return doc.TooLarge()
		}
		if ended {
			break
		}
	}
	for _, magic := range []string{"OpusTags", "\x03vorbis"} {
		if comments, ok := bytes.CutPrefix(packet, []byte(magic)); ok {
			return f.vorbisComments(comments)
		}
	}
	return nil
}

// id3 reads the user text frames of an ID3v2.3 or v2.4 tag.
func (f *file) id3() error {
	const extendedHeader = 0x40
	header, err := f.read(0, 10)
	if err != nil || !bytes.HasPrefix(header, []byte("ID3")) || header[3] < 3 {
		return err
	}
	size := syncSafe
	if header[3] == 3 {
		size = bigEndian
	}
	at, end := int64(10), 10+syncSafe(header[6:])
	if header[5]&extendedHeader != 0 {
		extension, err := f.read(at, 4)
		if err != nil {
			return err
		}
		if at += size(extension); header[3] == 3 {
			at += 4 // this version's size leaves itself out
		}
	}
	for at+10 <= end && !f.complete() {
		frame, err := f.read(at, 10)
		if err != nil || frame[0] == 0 { // padding
			return err
		}
		length := size(frame[4:8])
		if string(frame[:4]) == "TXXX" && length > 0 {
			body, err := f.read(at+10, length)
			if err != nil {
				return err
			}
			name, text, _ := bytes.Cut(id3Text(body[0], body[1:]), []byte{0})
			f.tag(string(name), bytes.TrimPrefix(text, []byte("\ufeff")))
		}
		at += 10 + length
	}
	return nil
}

func id3Text(encoding byte, text []byte) []byte {
	if encoding == 1 || encoding == 2 {
		decoded, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(text) // bad units become U+FFFD
		return decoded
	}
	return fromLatin1(text)
}

// syncSafe reads a number that is written seven bits to a byte.
func syncSafe(data []byte) (n int64) {
	for _, b := range data {
		n = n<<7 | int64(b&0x7f)
	}
	return n
}
