package rows

import (
	"cmp"
	"fmt"
	"strings"

	"comfysmith/internal/base/jsontree"
)

// number reads a cell as a spreadsheet may have written it: with a decimal comma,
// with separators between thousands, or guarded against rounding as '123 or ="123".
// It refuses what has two readings, or has lost digits.
func number(column Column, cell string, decimalComma bool) (*jsontree.Value, error) {
	text := strings.Trim(strings.TrimPrefix(strings.TrimSpace(cell), "="), `"'`)
	text = strings.TrimPrefix(strings.Replace(text, "−", "-", 1), "+")
	digits, negative := strings.CutPrefix(text, "-")
	digits, exponent, scientific := strings.Cut(strings.ToLower(digits), "e")
	whole, fraction, err := splitNumber(column, digits, decimalComma)
	if err != nil {
		return nil, fmt.Errorf("%.40q %w", cell, err)
	}
	if scientific && column.Type == Integer {
		return nil, fmt.Errorf("%.40q has lost digits to scientific notation; format the column as text and enter the number again", cell)
	}
	literal := cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if negative {
		literal = "-" + literal
	}
	if column.Type == Integer && strings.Trim(fraction, "0") != "" {
		return nil, fmt.Errorf("%.40q is not a whole number", cell)
	}
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		literal += "." + fraction
	}
	if scientific {
		literal += "e" + exponent
	}
	value, err := jsontree.ParseString(literal)
	if err != nil || len(strings.TrimLeft(exponent, "+-")) > 2 {
		return nil, fmt.Errorf("%.40q %w", cell, errNotNumber)
	}
	return value, nil
}

type numberError string

func (e numberError) Error() string { return string(e) }

const (
	errNotNumber numberError = "is not a number"
	errTwoWays   numberError = "can be read in two ways; write it without a separator for thousands, or with a fourth decimal"
)

// splitNumber returns the digits before and after the decimal mark.
func splitNumber(column Column, text string, decimalComma bool) (whole, fraction string, err error) {
	whole = text
	if at := strings.LastIndexAny(text, ".,"); at >= 0 && strings.Count(text, text[at:at+1]) == 1 {
		whole, fraction = text[:at], text[at+1:]
		// 1,024 and 1.024 are a thousand and more, or one and a bit.
		if len(fraction) == 3 && len(whole) > 0 && len(whole) <= 3 && whole[0] != '0' {
			switch {
			case column.Type == Integer && fraction != "000":
				whole, fraction = text, ""
			case column.Type == Integer || !column.Small && decimalComma != (text[at] == ','):
				return "", "", errTwoWays
			}
		}
	}
	groups := strings.Split(strings.Map(func(r rune) rune {
		if strings.ContainsRune(".'’ \u00a0\u202f", r) {
			return ','
		}
		return r
	}, whole), ",")
	for i, group := range groups {
		if len(groups) > 1 && (group == "" || len(group) > 3 || i > 0 && len(group) != 3) {
			return "", "", errNotNumber
		}
	}
	whole = strings.Join(groups, "")
	if whole+fraction == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return "", "", errNotNumber
	}
	return whole, fraction, nil
}
