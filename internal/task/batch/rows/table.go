package rows

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"comfysmith/internal/base/jsontree"
)

// whole is the separator of a table with one column, whose commas are text.
const whole = '\x1f'

// A header is a guess at where and how a table begins.
type header struct {
	separator rune
	line      int
	cells     []string
	known     int // cells that name a parameter
}

// findHeader picks the separator and the line that name the most parameters.
// Whatever stands above it is a title.
func findHeader(head []byte, schema *Schema) header {
	const searched = 20
	best := header{separator: ','}
	for _, separator := range []rune{whole, ',', ';', '\t', '|'} {
		reader := newReader(bytes.NewReader(head), separator)
		reader.LazyQuotes = true
		for range searched {
			cells, err := reader.Read()
			if err != nil {
				break
			}
			guess := header{separator: separator, cells: cells}
			guess.line, _ = reader.FieldPos(0)
			for _, cell := range cells {
				if _, known := schema.Find(cell); known {
					guess.known++
				}
			}
			if guess.known > best.known || best.known == 0 && len(cells) > len(best.cells) {
				best = guess
			}
		}
	}
	return best
}

func newReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// columns returns the column of each cell: nil where it is ignored or has no name.
func (h header) columns(schema *Schema) ([]*Column, error) {
	columns := make([]*Column, len(h.cells))
	for i, cell := range h.cells {
		cell = strings.TrimSpace(cell)
		switch column, known := schema.Find(cell); {
		case cell == "" || schema.ignores(cell):
		case !known:
			return nil, formatError{h.line, fmt.Sprintf("%.40s", cell), schema.unknown(fmt.Sprintf("%.40s", cell))}
		case slices.ContainsFunc(columns, func(c *Column) bool { return c != nil && c.Name == column.Name }):
			return nil, formatError{h.line, cell, "the header has it twice"}
		default:
			columns[i] = &column
		}
	}
	if h.known == 0 {
		return nil, formatError{Message: "no line names a parameter; the header needs some of " + strings.Join(schema.names(), ", ")}
	}
	return columns, nil
}

func readTable(text io.Reader, head []byte, schema *Schema, each func(Row) error) error {
	if bytes.ContainsRune(head, '\r') && !bytes.ContainsRune(head, '\n') {
		text, head = lineFeeds{text}, bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	top := findHeader(head, schema)
	columns, err := top.columns(schema)
	if err != nil {
		return err
	}
	// In a single column, a row that happens to hold a parameter's name looks like a header.
	if above := bytes.SplitN(head, []byte("\n"), top.line+1); len(top.cells) == 1 && top.line > 2 && len(above) >= top.line &&
		len(bytes.TrimSpace(above[top.line-2])) > 0 && len(bytes.TrimSpace(above[top.line-3])) > 0 {
		return formatError{top.line, top.cells[0], "this is the first line that names a parameter; make the first line the header, or put an empty line above this one"}
	}
	records := newRecords(text, top.separator)
	for {
		cells, err := records.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case records.line <= top.line && !records.full():
			continue
		case err != nil:
			return err
		case strings.TrimSpace(strings.Join(cells, "")) == "" || slices.Equal(cells, top.cells):
			continue
		}
		if err := each(top.row(records.row, cells, columns)); err != nil {
			return err
		}
	}
}

func (h header) row(number int, cells []string, columns []*Column) Row {
	row := Row{Number: number, Values: jsontree.NewObject()}
	if len(cells) == 1 && len(columns) > 1 {
		row.complain("", fmt.Sprintf("%.40q has no %q, and the header has %d columns; remove the line if it is a note", cells[0], h.separator, len(columns)))
		return row
	}
	for i, cell := range cells {
		switch cell = strings.TrimSpace(cell); {
		case cell == "":
		case i >= len(columns) || strings.TrimSpace(h.cells[i]) == "":
			row.complain(fmt.Sprint(i+1), fmt.Sprintf("%.40q stands under no header; put text that holds %q in quotation marks", cell, h.separator))
			return row
		case columns[i] == nil:
		case !utf8.ValidString(cell):
			row.complain(columns[i].Name, "the text is not UTF-8; save the file as CSV UTF-8")
		default:
			row.set(*columns[i], jsontree.NewString(cell), h.separator == ';')
		}
	}
	return row
}

// lineFeeds reads a file whose lines end in a carriage return, as Excel's
// "CSV (Macintosh)" does.
type lineFeeds struct{ io.Reader }

func (r lineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// records reads strict CSV, except that a quotation mark inside a bare cell is
// text. The lenient mode of package csv would also let an open quote swallow the
// rows after it.
type records struct {
	source io.Reader
	reader *csv.Reader
	raw    bytes.Buffer // read, and not yet returned

	line, row int // where the last record began
	folded    int // line breaks inside cells so far
}

func newRecords(text io.Reader, separator rune) *records {
	r := &records{source: text}
	r.reader = newReader(r, separator)
	return r
}

func (r *records) full() bool { return r.raw.Len() > MaxRow }

func (r *records) Read(p []byte) (int, error) {
	if r.full() {
		return 0, tooLong(r.row + 1)
	}
	n, err := r.source.Read(p)
	r.raw.Write(p[:n])
	return n, err
}

func (r *records) next() ([]string, error) {
	before := r.reader.InputOffset()
	cells, err := r.reader.Read()
	if r.full() {
		return nil, tooLong(r.row + 1)
	}
	raw := r.raw.Next(int(r.reader.InputOffset() - before))
	malformed, _ := errors.AsType[*csv.ParseError](err)
	switch {
	case malformed != nil:
		r.line = malformed.StartLine
	case err != nil:
		r.line = math.MaxInt // past any title
		return nil, err
	default:
		r.line, _ = r.reader.FieldPos(0)
	}
	r.row = r.line - r.folded
	if errors.Is(err, csv.ErrBareQuote) {
		lenient := newReader(bytes.NewReader(raw), r.reader.Comma)
		lenient.LazyQuotes = true
		if cells, err = lenient.Read(); err == nil && strings.HasSuffix(cells[len(cells)-1], "\n") {
			err = csv.ErrQuote // the line also opens a quoted cell
		}
	}
	if err != nil {
		return nil, formatError{Row: r.row, Message: `a quoted cell does not end where the cell does; inside one, write " as ""`}
	}
	for _, cell := range cells {
		r.folded += strings.Count(cell, "\n")
	}
	return cells, nil
}
