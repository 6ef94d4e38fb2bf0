// Package forge makes new ComfyUI nodes, and verifies nodes that anyone wrote.
package forge
