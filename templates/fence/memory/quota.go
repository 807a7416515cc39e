package memory

import (
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxEntries returns how many files and folders a quota allows. Their number is bounded because empty ones take space too.
func maxEntries(quota policy.Size) int64 {
	const least = 64
	return max(int64(quota/policy.KiB), least)
}

// checkQuota refuses only growth, so a memory that is over its quota can be tidied.
func checkQuota(root *policy.Root, tree Tree, growth Usage) error {
	quota := root.Quota
	grows := growth.Bytes > 0 || growth.Entries > 0
	if quota == 0 || !grows {
		return nil
	}
	used, err := tree.Usage()
	if err != nil {
		return err
	}
	refusal := &policy.Refusal{Reason: policy.ReasonLimit, Rule: "root." + root.Name + ".quota"}
	bytes := used.Bytes + growth.Bytes
	entries := used.Entries + growth.Entries
	switch {
	case bytes > int64(quota):
		refusal.Cause = fmt.Sprintf("%s would hold %d bytes, and its quota is %s", root.Mount, bytes, quota)
		refusal.Next = "Delete or shorten notes that you no longer need."
	case growth.Entries > 0 && entries > maxEntries(quota):
		refusal.Cause = fmt.Sprintf("%s would hold %d files and folders, and its quota allows %d", root.Mount, entries, maxEntries(quota))
		refusal.Next = "Delete some, or add to a file that exists."
	default:
		return nil
	}
	return refusal
}
