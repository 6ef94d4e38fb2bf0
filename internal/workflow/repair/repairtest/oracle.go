// Package repairtest scores repairs on outside data, for the tests and the
// benchmark alike: on the oracle's broken prompts, and on faults put into the
// corpus's editor files.
package repairtest

import (
	"fmt"
	"slices"
	"strings"

	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/check"
	"comfysmith/internal/workflow/check/checktest"
	"comfysmith/internal/workflow/doc"
	"comfysmith/internal/workflow/graph"
	"comfysmith/internal/workflow/repair"
)

// A Tally counts the cases of one kind, and says what went wrong in the others.
type Tally struct {
	Total  int
	Misses []string
}

// Rate is the share of cases that went right.
func (t *Tally) Rate() float64 { return 1 - float64(len(t.Misses))/float64(max(1, t.Total)) }

func (t *Tally) String() string {
	return fmt.Sprintf("%d of %d (%.1f%%)", t.Total-len(t.Misses), t.Total, 100*t.Rate())
}

func (t *Tally) count(right bool, format string, args ...any) {
	if t.Total++; !right {
		t.Misses = append(t.Misses, fmt.Sprintf(format, args...))
	}
}

// An OracleScore is how the rules do on the oracle, by the label of each case.
type OracleScore struct {
	Restore Tally // gives the base prompt
	Valid   Tally // ends with no problem, and changes only the nodes at fault
	Ask     Tally // no such site is guessed, and something is asked or unverified
	None    Tally // stays as it is, with nothing asked
	// Fixed holds, by case, each prompt that was changed and has no question left.
	Fixed map[string]*jsontree.Value
}

// ScoreOracle repairs every case.
func ScoreOracle(o *checktest.Oracle, facts repair.Facts) (*OracleScore, error) {
	score := &OracleScore{Fixed: map[string]*jsontree.Value{}}
	for _, c := range o.Cases {
		g, err := graph.Build(&doc.Document{Format: doc.API, Root: c.Prompt}, o.Catalog)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.ID, err)
		}
		r := repair.Graph(g, facts)
		prompt := r.Graph.Prompt()
		if len(r.Changes) > 0 && len(r.Questions) == 0 {
			score.Fixed[c.ID] = prompt
		}
		what := fmt.Sprintf("%s %v: %s", c.ID, c.Sites, Outcome(r))
		switch c.Repair {
		case "restore":
			score.Restore.count(SamePrompt(prompt, o.Bases[c.Base]), "%s", what)
		case "valid":
			score.Valid.count(len(check.Errors(r.Problems)) == 0 && check.Verdict(prompt, o.Catalog).Clean() && !strays(c, r), "%s", what)
		case "ask":
			unverified := slices.ContainsFunc(r.Problems, func(p check.Problem) bool { return p.Code == check.UnverifiedFile })
			score.Ask.count((len(r.Questions) > 0 || unverified) && !guessed(c, g, prompt), "%s", what)
		default:
			score.None.count(prompt.String() == c.Prompt.String() && len(r.Questions) == 0, "%s", what)
		}
	}
	return score, nil
}

// Outcome words what a repair did and asked.
func Outcome(r *repair.Result) string {
	var parts []string
	for _, change := range r.Changes {
		parts = append(parts, change.String())
	}
	for _, q := range r.Questions {
		parts = append(parts, "asks "+q.ID+": "+q.Text)
	}
	return strings.Join(parts, "; ")
}

// guessed reports whether a site at which no automatic change is right was changed.
func guessed(c checktest.Case, before *graph.Graph, after *jsontree.Value) bool {
	return slices.ContainsFunc(c.Sites, func(site checktest.Site) bool {
		input := func(prompt *jsontree.Value, node, name string) *jsontree.Value {
			return prompt.Get(node).Get("inputs").Get(name)
		}
		switch {
		case site.Repair != "ask":
			return false
		case site.Input != "":
			return !input(c.Prompt, site.Node, site.Input).Equal(input(after, site.Node, site.Input))
		case before.Node(site.Node) == nil:
			return slices.ContainsFunc(before.Readers(site.Node), func(in *graph.Input) bool { return !in.Sent().Equal(input(after, in.Node.ID, in.Name)) })
		}
		return !c.Prompt.Get(site.Node).Get("class_type").Equal(after.Get(site.Node).Get("class_type"))
	})
}

// strays reports whether a value was changed in a node that is no site.
func strays(c checktest.Case, r *repair.Result) bool {
	for _, change := range r.Changes {
		if change.Input != "" && graph.AsLink(change.After) == nil && !slices.ContainsFunc(c.Sites, func(site checktest.Site) bool { return site.Node == change.Node }) {
			return true
		}
	}
	return false
}

// SamePrompt reports whether two prompts have the same classes and inputs. A node
// that only one has stands for a node of its class that only the other has.
func SamePrompt(got, want *jsontree.Value) bool {
	renamed := map[string]string{}
	for id, node := range got.Members() {
		for other, wanted := range want.Members() {
			if want.Get(id) == nil && got.Get(other) == nil && node.Get("class_type").Equal(wanted.Get("class_type")) {
				renamed[id] = other
			}
		}
	}
	rename := func(id string) string {
		if other, ok := renamed[id]; ok {
			return other
		}
		return id
	}
	for id, node := range got.Members() {
		wanted, inputs := want.Get(rename(id)), jsontree.NewObject()
		for name, value := range node.Get("inputs").Members() {
			if link := graph.AsLink(value); link != nil {
				value = graph.Link{Node: rename(link.Node), Slot: link.Slot}.JSON()
			}
			inputs.Set(name, value)
		}
		if !node.Get("class_type").Equal(wanted.Get("class_type")) || !inputs.Equal(wanted.Get("inputs")) {
			return false
		}
	}
	return got.Len() == want.Len()
}
