package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// figure is one measurement.
type figure struct {
	value float64
	unit  string
}

func timed(took time.Duration) figure { return figure{value: took.Seconds() * 1000, unit: "ms"} }

// column is a server, or ripgrep.
type column struct {
	name   string
	sample func(work) (figure, error)
}

// compare prints a Markdown table of medians, each with its ratio to that of the first peer.
func compare(out io.Writer, o options, files *fixture) error {
	var columns []column
	for _, p := range o.peers {
		s, _, err := p.start(files.dir, files.tree)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		defer s.close()
		sample := func(w work) (figure, error) { return w.sample(p, s) }
		columns = append(columns, column{name: p.name, sample: sample})
	}
	if o.ripgrep != "" {
		sample := func(w work) (figure, error) { return ripgrep(o.ripgrep, files.tree, w) }
		columns = append(columns, column{name: "ripgrep", sample: sample})
	}
	fmt.Fprint(out, "| Work |")
	for _, c := range columns {
		fmt.Fprintf(out, " %s |", c.name)
	}
	fmt.Fprintf(out, "\n|---|%s\n", strings.Repeat("---|", len(columns)))
	for _, w := range files.works() {
		if !o.only.MatchString(w.name) {
			continue
		}
		samples, err := measure(w, columns, o.rounds)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "| %s | %s |\n", w.name, strings.Join(cells(samples), " | "))
	}
	return nil
}

// measure returns the samples of each column. The columns take turns in a rotating order, so that
// other load on the machine affects all alike. The first round is a warm-up, and is not recorded.
func measure(w work, columns []column, rounds int) ([][]figure, error) {
	samples := make([][]figure, len(columns))
	for round := range rounds + 1 {
		for turn := range columns {
			i := (round + turn) % len(columns)
			for range w.burst {
				got, err := columns[i].sample(w)
				if err != nil && !errors.Is(err, errNoTool) {
					return nil, fmt.Errorf("%s, %s: %w", columns[i].name, w.name, err)
				}
				if err == nil && round > 0 {
					samples[i] = append(samples[i], got)
				}
			}
		}
	}
	return samples, nil
}

// median sorts the figures, and returns the middle one.
func median(figures []figure) figure {
	slices.SortFunc(figures, func(a, b figure) int { return cmp.Compare(a.value, b.value) })
	return figures[len(figures)/2]
}

// cells returns each column's median, with its ratio to the first column's. A column with no samples is empty.
func cells(samples [][]figure) []string {
	texts := make([]string, len(samples))
	for i, figures := range samples {
		if len(figures) == 0 {
			continue
		}
		got := median(figures)
		texts[i] = fmt.Sprintf("%.3g %s", got.value, got.unit)
		if got.value >= 999.5 {
			// %.3g would write this with an exponent.
			texts[i] = fmt.Sprintf("%.0f %s", got.value, got.unit)
		}
		if i > 0 {
			texts[i] += fmt.Sprintf(" (%.3g×)", got.value/median(samples[0]).value)
		}
	}
	return texts
}

// ripgrep times one run of ripgrep. It is told to read no ignore files, so that it visits the same files as the servers.
func ripgrep(program, tree string, w work) (figure, error) {
	if w.ripgrep == nil {
		return figure{}, errNoTool
	}
	args := slices.Concat([]string{"--no-config", "--no-ignore", "--hidden"}, w.ripgrep, []string{tree})
	command := exec.Command(program, args...)
	began := time.Now()
	printed, err := command.Output()
	took := time.Since(began)
	if err != nil {
		return figure{}, err
	}
	return timed(took), holdsAll(string(printed), w.found)
}
