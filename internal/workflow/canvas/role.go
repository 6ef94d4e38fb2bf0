package canvas

import (
	"strings"

	"comfysmith/internal/workflow/catalog"
)

// A Role says what becomes of a node when the prompt is written.
type Role int

// The roles. Only a Worker reaches the server.
const (
	Worker      Role = iota
	Instance         // a subgraph or a group node
	Decoration       // a note, label or remote control
	Reroute          // hands its input on
	Primitive        // holds a value for other nodes' widgets
	Setter           // names its input, for a Getter
	Getter           // stands for the input of the Setter with the same name
	Broadcaster      // offers its inputs to every unlinked input of their type
)

// RoleOf returns the role of a class's nodes.
func RoleOf(class string, cat *catalog.Catalog) Role {
	switch class {
	case "Reroute", "Reroute (rgthree)":
		return Reroute
	case "PrimitiveNode":
		return Primitive
	case "SetNode", "easy setNode":
		return Setter
	case "GetNode", "easy getNode":
		return Getter
	case "Anything Everywhere", "Anything Everywhere?", "Anything Everywhere3", "Prompts Everywhere":
		return Broadcaster
	}
	if !cat.Has(class) && isDecoration(class) {
		return Decoration
	}
	return Worker
}

// isDecoration knows the nodes that exist only in the browser and carry no data.
func isDecoration(class string) bool {
	if name, ok := strings.CutSuffix(class, " (rgthree)"); ok {
		return strings.HasPrefix(name, "Fast ") || strings.HasPrefix(name, "Mute / Bypass ") || strings.HasPrefix(name, "Node Co") ||
			name == "Bookmark" || name == "Label" || name == "Random Unmuter"
	}
	switch class {
	case "Note", "MarkdownNote", "Note Plus (mtb)", "easy bookmark":
		return true
	}
	return false
}

// Variable is the name under which a Setter and its Getters meet.
func (n *Node) Variable() string { return n.Raw.Get("widgets_values").At(0).Text() }
