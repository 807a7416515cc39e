package diff

import "testing"

func TestTheBaseMayBeAMergeBase(t *testing.T) {
	s := newScratch(t)
	s.run(`git init -q repo; cd repo
		echo first > policy.hcl; save 'wait... for a..b'; git tag -a -m one v1.0
		echo fork > policy.hcl; save fork
		echo main > policy.hcl; save main
		git switch -q --orphan alone; save alone
		git switch -q -c topic main~1; echo topic > policy.hcl; save topic`)
	for ref, want := range map[string]string{
		"main":                  "main",
		"main...HEAD":           "fork",
		"main...":               "fork",
		"v1.0...HEAD":           "first",
		"HEAD...HEAD":           "topic",
		"main^{/main}...HEAD":   "fork",
		":/wait...":             "first",
		":/for a..b":            "first",
		"HEAD^{/wait... for a}": "first",
	} {
		s.wantLast(ref, "repo", want)
	}
	for ref, want := range map[string]string{
		"main..HEAD":    "is a range",
		"main..":        "is a range",
		"main...topic":  "is a range",
		"main...HEAD~1": "is a range",
		"...HEAD":       "is a range",
		"--all...HEAD":  "not a git ref",
		"main\nHEAD":    "not a git ref",
		"absent...HEAD": `no commit "absent"`,
		":/absent...":   "no commit",
		"alone...HEAD":  "share no history",
	} {
		s.wantError(ref, "repo", want)
	}
}

func TestSeveralMergeBasesAreAnError(t *testing.T) {
	s := newScratch(t)
	s.run(`git init -q; echo a > policy.hcl; save root
		git branch topic; save left; git tag left
		git switch -q topic; save right; git tag right; git merge -q --no-edit left
		git switch -q main; git merge -q --no-edit right`)
	s.wantError("topic...HEAD", ".", "2 merge bases")
	s.wantError("topic...HEAD", ".", s.run("git rev-parse left"))
}

func TestAShallowCloneGivesTheTrueMergeBaseOrAnError(t *testing.T) {
	s := newScratch(t)
	// From main, the fork is five commits away, and the older root only two, by way of a merge.
	s.run(`git init -q origin; cd origin
		echo root > policy.hcl; save root; git branch side
		echo fork > policy.hcl; save fork; git branch topic
		save 1; save 2; save 3; save 4
		git switch -q side; save side
		git switch -q main; git merge -q --no-edit side
		git switch -q topic; save topic
		cd ..
		for depth in 1 3 6; do git clone -q --no-single-branch --depth $depth "file://$TOP/origin" depth$depth; done`)
	if found := s.run("git -C depth3 log -1 --format=%s $(git -C depth3 merge-base origin/main HEAD)"); found != "root" {
		t.Fatalf("git finds the merge base %q, so this history does not mislead it", found)
	}
	s.wantError("origin/main...HEAD", "depth1", "git fetch --unshallow")
	s.wantError("origin/main...HEAD", "depth3", "git fetch --unshallow")
	s.wantLast("origin/main...HEAD", "depth6", "fork")
	s.wantLast("HEAD...HEAD", "depth1", "fork")
	s.run("git -C depth3 fetch -q --unshallow")
	s.wantLast("origin/main...HEAD", "depth3", "fork")
}
