package jsontree

import "strings"

// A RawMember is a member of an object whose value is not parsed yet.
type RawMember struct {
	Key  string
	Text string
}

// SplitObject cuts an object into its members without parsing their values,
// which is many times faster when only a few are wanted. It checks only that
// brackets and quotes close.
func SplitObject(text string) ([]RawMember, error) {
	p := parser{text: text}
	if p.skipSpace(); !p.take("{") {
		return nil, p.unexpected("an object")
	}
	var members []RawMember
	for p.skipSpace(); !p.take("}"); p.skipSpace() {
		if len(members) > 0 && !p.take(",") {
			return nil, p.unexpected(`"," or "}"`)
		}
		key, err := p.key()
		if err != nil {
			return nil, err
		}
		start := p.at
		p.skipValue()
		members = append(members, RawMember{key, strings.TrimSpace(text[start:p.at])})
	}
	return members, nil
}

// skipValue moves to the comma or brace that ends the current member.
func (p *parser) skipValue() {
	text, at, depth := p.text, p.at, 0
	for ; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = closingQuote(text, at+1)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth < 0 || depth == 0 && at < len(text) && text[at] == ',' {
			break
		}
	}
	p.at = min(at, len(text))
}

func closingQuote(text string, from int) int {
	for {
		offset := strings.IndexByte(text[from:], '"')
		if offset < 0 {
			return len(text)
		}
		quote, slashes := from+offset, 0
		for text[quote-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return quote
		}
		from = quote + 1
	}
}
