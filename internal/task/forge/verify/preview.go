package verify

import "context"

// A View is one input or output of the node at work.
type View struct {
	Side string `json:"side"` // "before" or "after"
	Name string `json:"name"`
	Text string `json:"text"`          // the value, or a tensor's shape
	PNG  []byte `json:"png,omitempty"` // for an image or mask
}

// Preview runs a node on a picture file's content, or on a test picture if that is nil.
// If the node cannot, reason says why.
func (b *Battery) Preview(ctx context.Context, t *Trial, picture []byte) (views []View, reason string, err error) {
	views, err = b.preview(ctx, t.node, picture)
	reason, err = failed(err)
	return views, reason, err
}

func (b *Battery) preview(ctx context.Context, node *Node, picture []byte) ([]View, error) {
	staged, err := b.v.call(ctx, b.request("stage"), nil, 1, picture)
	if err != nil {
		return nil, err
	}
	result, err := b.v.call(ctx, request{Op: "run", Node: node, Class: b.spec.Class, Whole: true}, nil, 1, staged[0])
	if err != nil {
		return nil, err
	}
	var reply struct{ Views []View }
	pictures, err := b.v.call(ctx, b.request("render"), &reply, 0, staged[0], result[0])
	for i := range pictures {
		reply.Views[i].PNG = pictures[i]
	}
	return reply.Views, err
}
