package canvas

import (
	"cmp"
	"strconv"

	"comfysmith/internal/base/jsontree"
)

// titleHeight is the bar that the editor draws above a node's position.
const titleHeight = 30

// A Box is a rectangle on a sheet.
type Box struct{ X, Y, Width, Height float64 }

// Overlaps reports whether two boxes share any area.
func (b Box) Overlaps(other Box) bool {
	return b.X < other.X+other.Width && other.X < b.X+b.Width && b.Y < other.Y+other.Height && other.Y < b.Y+b.Height
}

// Box returns the area that the node covers, with its title.
func (n *Node) Box() Box {
	pos, size := n.Raw.Get("pos"), n.Raw.Get("size")
	return Box{coordinate(pos, 0), coordinate(pos, 1) - titleHeight, coordinate(size, 0), coordinate(size, 1) + titleHeight}
}

// coordinate reads from a list, or from the object that old files have for one.
func coordinate(list *jsontree.Value, i int) float64 {
	f, _ := cmp.Or(list.At(i), list.Get(strconv.Itoa(i))).Float()
	return f
}

// Frames returns the editor's groups, the titled frames, that the node lies in.
func (n *Node) Frames() []*jsontree.Value {
	var frames []*jsontree.Value
	box := n.Box()
	centre := Box{X: box.X + box.Width/2, Y: box.Y + box.Height/2}
	for _, frame := range n.Sheet.Raw.Get("groups").Items() {
		if b := frame.Get("bounding"); centre.Overlaps(Box{coordinate(b, 0), coordinate(b, 1), coordinate(b, 2), coordinate(b, 3)}) {
			frames = append(frames, frame)
		}
	}
	return frames
}
