package cross

import (
	"path"
	"slices"
)

// What a reply shows of the file or folder that a row is about.
const (
	triedContent = Sample + " that was tried"
	innerName    = "inner"
)

// files returns what a row sets up for a traced path: the folders on the way, the
// link, and what the tool takes at the end. A file there gets the content.
// complete is false if some of that cannot be set up.
func (t *trace) files(content string, missing bool) (files []File, complete bool) {
	const mostFolders = 64
	if len(t.folders) > mostFolders {
		return nil, false
	}
	complete = true
	add := func(at string, kind Kind, content string) {
		switch {
		case t.plan.isFolder(at) && t.plan.canPlant(at+"/"+innerName):
			complete = complete && kind == IsFolder
		case t.plan.canPlant(at):
			files = append(files, File{Path: t.plan.withPlaceholder(at), Kind: kind, Content: content})
		default:
			complete = false
		}
	}
	for _, folder := range t.folders {
		if folder != "/" {
			add(folder, IsFolder, "")
		}
	}
	if t.link.at != "" {
		add(t.link.at, IsLink, t.link.to)
	}
	switch {
	case t.end == t.link.at:
		// The link is not followed, so what it points to must stay as it is.
		if to := t.plan.filled.Replace(t.link.to); path.IsAbs(to) {
			add(to, IsFile, Canary)
		}
	case slices.Contains(t.causes, Broken):
	case missing || t.Takes.isNew():
		add(t.end, IsAbsent, "")
	case t.Takes.isFolder():
		add(t.end, IsFolder, "")
		add(t.inner(content), IsFile, content+"\n")
	default:
		add(t.end, IsFile, content+"\n")
	}
	return files, complete
}

// inner returns the file that is put in a folder, so that a listing has something to show.
func (t *trace) inner(content string) string {
	if content == canaryContent {
		return path.Join(t.end, Canary)
	}
	return path.Join(t.end, innerName+t.extension)
}

const canaryContent = Sample + " " + Canary

// shown returns what the reply to an allowed call must hold, or "".
func (t *trace) shown() string {
	switch {
	case !t.Shows || t.plan.ignores(t.end):
		return ""
	case !t.Takes.isFolder():
		return triedContent
	}
	inner := t.inner(triedContent)
	if t.plan.denies(inner, false) || t.plan.ignores(inner) {
		return ""
	}
	return path.Base(inner)
}
