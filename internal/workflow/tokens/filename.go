package tokens

import (
	"fmt"
	"strings"
	"time"
)

// replace calls expand for each %token% and keeps those that it declines.
func replace(text string, expand func(token string) (string, bool)) string {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "%")
		token, after, closed := strings.Cut(rest, "%")
		if !opened || !closed {
			return out.String() + text
		}
		value, ok := expand(token)
		if !ok {
			value = "%" + token + "%"
		}
		out.WriteString(before + value)
		text = after
	}
}

// HasDate reports whether a file name holds a %date:FORMAT%.
func HasDate(text string) bool { return Dates(text, time.Time{}) != text }

// Dates expands each %date:FORMAT%, where the format has yyyy, yy, MM, dd, hh, mm
// and ss, or their single letters.
func Dates(text string, now time.Time) string {
	return replace(text, func(token string) (string, bool) {
		format, ok := strings.CutPrefix(token, "date:")
		if !ok {
			return "", false
		}
		pairs := []string{"yyyy", now.Format("2006"), "yy", now.Format("06")}
		for i, n := range []int{int(now.Month()), now.Day(), now.Hour(), now.Minute(), now.Second()} {
			letter := "Mdhms"[i : i+1]
			pairs = append(pairs, letter+letter, fmt.Sprintf("%02d", n), letter, fmt.Sprint(n))
		}
		return strings.NewReplacer(pairs...).Replace(format), true
	})
}

// Values expands each %Node.widget% that lookup knows, made safe for a file name.
func Values(text string, lookup func(node, widget string) (string, bool)) string {
	return replace(text, func(token string) (string, bool) {
		parts := strings.Split(token, ".")
		if len(parts) != 2 {
			return "", false
		}
		value, ok := lookup(parts[0], parts[1])
		return strings.Map(func(r rune) rune {
			if r < ' ' || r == 0x7f || strings.ContainsRune(`/?<>\:*|"`, r) {
				return '_'
			}
			return r
		}, value), ok
	})
}
