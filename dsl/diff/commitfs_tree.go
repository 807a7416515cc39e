package diff

// This file follows a path through a commit. Git can do that by itself, but it stops at a submodule,
// and it does not say where the links have led.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// maxLinks is the most links that one path may pass, as on Linux.
const maxLinks = 40

var errBadLink = errors.New("a link that leads to no file in the repository")

// treeNode is a file, a link or a folder of a commit.
type treeNode struct {
	// path starts at the top of the outermost repository, and passes no link.
	path   string
	id     string
	mode   fs.FileMode
	parent *treeNode
	// module is the repository that has the object. For a submodule's top it is nil until the folder is listed.
	module *module
	// children is nil until the folder is listed.
	children map[string]*treeNode
}

func (n *treeNode) IsDir() bool { return n.mode.IsDir() }

// lookUp returns the file or the folder that a path leads to. It follows links.
func (c commitFS) lookUp(name string) (*treeNode, error) {
	if strings.ContainsAny(name, "\r\n") {
		return nil, fmt.Errorf("the name %q holds a line break", name)
	}
	badLink := unavailableError{error: fmt.Errorf("%s is %w", name, errBadLink)}
	node := c.top
	links := 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next, err := node.step(c.ctx, rest[0])
		switch {
		case err != nil:
			return nil, err
		case next == nil && node == c.top && rest[0] == "..":
			return nil, badLink
		case next == nil:
			return nil, missingError{path: name}
		}
		rest = rest[1:]
		if next.mode != fs.ModeSymlink {
			node = next
			continue
		}
		target, err := next.linkTarget(c.ctx)
		if err != nil {
			return nil, err
		}
		links++
		if links > maxLinks || path.IsAbs(target) {
			return nil, badLink
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return node, nil
}

// lookUpLink is lookUp, but returns a link at the end of the path as it is.
func (c commitFS) lookUpLink(name string) (*treeNode, error) {
	folder, err := c.lookUp(path.Dir(name))
	if err != nil {
		return nil, err
	}
	node, err := folder.step(c.ctx, path.Base(name))
	if err == nil && node == nil {
		return nil, missingError{path: name}
	}
	return node, err
}

// step returns what one element of a path leads to from a folder, or nil. It does not follow a link.
func (n *treeNode) step(ctx context.Context, element string) (*treeNode, error) {
	switch {
	case !n.IsDir():
		return nil, nil
	case element == "" || element == ".":
		return n, nil
	case element == "..":
		return n.parent, nil
	}
	children, err := n.list(ctx)
	return children[element], err
}

func (n *treeNode) linkTarget(ctx context.Context) (string, error) {
	target, err := n.module.repo.git(ctx, "", "cat-file", "blob", n.id)
	if err != nil {
		return "", unavailableError{error: err}
	}
	return string(target), nil
}

// list returns what a folder holds, by name.
func (n *treeNode) list(ctx context.Context) (map[string]*treeNode, error) {
	if n.children != nil {
		return n.children, nil
	}
	if n.module == nil {
		submodule, err := n.parent.module.findSubmodule(ctx, n.path, n.id)
		if err != nil {
			return nil, unavailableError{error: err}
		}
		n.module = submodule
	}
	out, err := n.module.repo.git(ctx, "", "ls-tree", "-z", "--full-tree", n.id)
	if err != nil {
		return nil, unavailableError{error: err}
	}
	n.children = map[string]*treeNode{}
	// Each record is "MODE TYPE ID", a tab and the name, and ends in a NUL.
	for record := range strings.SplitSeq(string(out), "\x00") {
		details, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(details); len(fields) == 3 {
			n.children[name] = n.newChild(name, fields[0], fields[2])
		}
	}
	return n.children, nil
}

// These are git's modes for all that is not a regular file.
const (
	gitModeFolder    = "040000"
	gitModeLink      = "120000"
	gitModeSubmodule = "160000"
)

func (n *treeNode) newChild(name, gitMode, id string) *treeNode {
	child := &treeNode{path: path.Join(n.path, name), id: id, parent: n, module: n.module}
	switch gitMode {
	case gitModeFolder:
		child.mode = fs.ModeDir
	case gitModeLink:
		child.mode = fs.ModeSymlink
	case gitModeSubmodule:
		child.mode = fs.ModeDir
		child.module = nil
	}
	return child
}
