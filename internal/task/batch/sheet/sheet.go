// Package sheet draws a contact sheet, as a page and as a picture.
package sheet

import (
	_ "embed" // the page's template
	"html/template"
	"io"
	"net/url"
)

// A Sheet is a labelled grid or, without Columns, one row of labelled cells.
type Sheet struct {
	Title   string
	Note    string
	Columns []string
	Rows    []Row
}

// A Row has a cell for each column.
type Row struct {
	Label []string
	Cells []Cell
}

// A Cell is one item. Its paths start at the sheet's folder.
type Cell struct {
	Number  int
	Label   []string
	Picture string
	Files   []string
	Text    string
	Problem string
}

//go:embed page.html
var page string

// WritePage writes the sheet as a page without scripts, to be opened from its folder.
func (s Sheet) WritePage(w io.Writer) error {
	link := func(path string) string { return "./" + (&url.URL{Path: path}).EscapedPath() }
	t, err := template.New("").Funcs(template.FuncMap{"link": link}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, s)
}
