package check

import (
	"comfysmith/internal/base/jsontree"
	"comfysmith/internal/workflow/catalog"
)

// A Replacement is the server's rule for a class that it no longer has.
type Replacement struct {
	Class   string
	Renamed map[string]string // old input name to new
	Values  *jsontree.Value   // the new class's inputs that get a fixed value
	Slots   map[int]int       // old output slot to new
	// Widgets names the old class's values in an editor file, in their order.
	Widgets []string
}

// ReplacementFor returns the rule for a class, or nil if none applies.
func ReplacementFor(cat *catalog.Catalog, class string) *Replacement {
	rule := cat.Replacements.Get(class).At(0)
	if cat.Has(class) || !cat.Has(rule.Get("new_node_id").Str()) {
		return nil
	}
	r := &Replacement{
		Class: rule.Get("new_node_id").Str(), Widgets: rule.Get("old_widget_ids").Strings(),
		Renamed: map[string]string{}, Values: jsontree.NewObject(), Slots: map[int]int{},
	}
	for _, input := range rule.Get("input_mapping").Items() {
		if value := input.Get("set_value"); value != nil {
			r.Values.Set(input.Get("new_id").Str(), value)
		} else {
			r.Renamed[input.Get("old_id").Str()] = input.Get("new_id").Str()
		}
	}
	for _, output := range rule.Get("output_mapping").Items() {
		old, _ := output.Get("old_idx").Int()
		r.Slots[old], _ = output.Get("new_idx").Int()
	}
	return r
}

// withReplacements rewrites a prompt as the server does before it validates. Like
// the server, it keeps only the inputs that a rule names.
func withReplacements(prompt *jsontree.Value, cat *catalog.Catalog) *jsontree.Value {
	rules := map[string]*Replacement{}
	for id, node := range prompt.Members() {
		if rule := ReplacementFor(cat, node.Get("class_type").Str()); rule != nil && node.Get("inputs") != nil {
			rules[id] = rule
		}
	}
	if len(rules) == 0 {
		return prompt
	}
	prompt = prompt.Clone()
	for id, node := range prompt.Members() {
		for _, link := range node.Get("inputs").Members() {
			if rule := rules[link.At(0).Str()]; rule != nil {
				old, isSlot := link.At(1).Int()
				if slot, moved := rule.Slots[old]; isSlot && moved {
					link.SetAt(1, jsontree.NewInt(slot))
				}
			}
		}
		if rule := rules[id]; rule != nil {
			inputs := rule.Values.Clone()
			for name, value := range node.Get("inputs").Members() {
				if renamed, kept := rule.Renamed[name]; kept {
					inputs.Set(renamed, value)
				}
			}
			node.Set("class_type", jsontree.NewString(rule.Class)).Set("inputs", inputs)
		}
	}
	return prompt
}
