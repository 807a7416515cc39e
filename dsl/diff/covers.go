package diff

// PatternProver returns a function that reports whether one valid list of patterns is proved to
// match every path that another does. Its calls share a bound on their work; past it, nothing is proved.
func PatternProver() (covers func(list, other []string) bool) {
	// costOfPattern stands for parsing and compiling one pattern, which each proof does again.
	const costOfPattern = 200
	proofs := newProver()
	return func(list, other []string) bool {
		proofs.budget -= costOfPattern * (len(list) + len(other))
		return proofs.budget > 0 && len(proofs.lost(other, list, "")) == 0
	}
}
