package research

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"comfysmith/internal/workflow/search"
)

// Lengths, in characters.
const (
	excerptLength = 400
	titleLength   = 120
)

// filler are the words of a question that say nothing of its subject here.
const filler = "advice any anyone anything best better between comfy comfyui compare describe difference explain get give good " +
	"know like make mean means need node nodes people recommend recommended right setting settings show tell thing " +
	"tips try use used using versus vs want way work workflow workflows works"

// keywords returns the words of a query that name its subject, or all of them if none does.
func keywords(query string) []string {
	words := strings.FieldsFunc(query, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+._-", r)
	})
	for i, word := range words {
		words[i] = strings.Trim(word, "._-")
	}
	words = slices.DeleteFunc(words, func(word string) bool { return len(search.Terms(word)) == 0 })
	empty := strings.Fields(filler)
	if telling := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(empty, strings.ToLower(word)) }); len(telling) > 0 {
		return telling
	}
	return words
}

// byDistinction puts names, such as "VACE" or "wan2.2", before ordinary words, for
// a search that takes only a few.
func byDistinction(words []string) []string {
	var names, others []string
	for _, word := range words {
		if _, first := utf8.DecodeRuneInString(word); strings.ContainsFunc(word[first:], func(r rune) bool { return !unicode.IsLower(r) }) {
			names = append(names, word)
		} else {
			others = append(others, word)
		}
	}
	return append(names, others...)
}

// prose turns a page of Markdown into plain lines: no headings, pictures or table frames.
func prose(page string) string {
	page = regexp.MustCompile("(?m)^\\s*#.*$|^[\\s|:-]+$|!\\[.*?\\]\\(.*?\\)|\\]\\(.*?\\)|\\*\\*|[`\\[]|^[|> ]+|[| ]+$").ReplaceAllString(page, "")
	return strings.ReplaceAll(page, " | ", ": ")
}

// excerpt returns the lead and the sentences of body that have most of the query,
// in their own order, within [excerptLength].
func excerpt(lead, body, query string) string {
	lead = shorten(lead, excerptLength)
	if whole := oneLine(lead + " " + body); utf8.RuneCountInString(whole) <= excerptLength {
		return whole
	}
	sentences := strings.FieldsFunc(strings.NewReplacer(". ", ".\n", "? ", "?\n", "。", "。\n").Replace(body), func(r rune) bool { return r == '\n' })
	hits := search.Rank(sentences, query, len(sentences), func(text string) []search.Field { return []search.Field{{Text: text, Weight: 1}} })
	if len(hits) == 0 {
		return shorten(lead+" "+body, excerptLength)
	}
	slices.SortStableFunc(hits, func(a, b search.Hit) int { return cmp.Compare(b.Coverage, a.Coverage) })
	lead = shorten(lead, excerptLength/3)
	room := excerptLength - utf8.RuneCountInString(lead)
	var picked []int
	for _, hit := range hits {
		// The sentence after a match often holds the answer.
		for i := hit.Doc; i <= hit.Doc+1 && i < len(sentences); i++ {
			if length := utf8.RuneCountInString(sentences[i]) + len(" … "); !slices.Contains(picked, i) && (length <= room || len(picked) == 0) {
				picked, room = append(picked, i), room-length
			}
			if !strings.Contains(body, strings.TrimSpace(sentences[i])+" ") { // it ends its line
				break
			}
		}
	}
	slices.Sort(picked)
	text := lead
	for n, i := range picked {
		if n > 0 && i != picked[n-1]+1 {
			text += " …"
		}
		text += " " + sentences[i]
	}
	return shorten(text, excerptLength)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// shorten returns text on one line, in at most limit characters.
func shorten(text string, limit int) string {
	runes := []rune(oneLine(text))
	if len(runes) <= limit {
		return string(runes)
	}
	return strings.TrimSpace(string(runes[:limit-1])) + "…"
}
