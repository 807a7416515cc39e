package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/cmd/fencegen/internal/bundle"
	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
)

func newBundle() *cobra.Command {
	command := &cobra.Command{
		Use:     "bundle [PATH]",
		Short:   "Build the server, and pack it as an .mcpb file for Claude Desktop",
		Example: "  GOOS=darwin GOARCH=arm64 fencegen bundle\n  GOOS=windows GOARCH=amd64 fencegen bundle --env prod",
	}
	out := outFlag(command)
	environment := envFlag(command, "bundle only this `environment` (default: all)")
	return withPolicy(command, func(path string, config *dsl.Config) error {
		builds, err := config.Select(*environment)
		if err != nil {
			return err
		}
		target, err := prepareGo(command.Context())
		if err != nil {
			return err
		}
		// A policy that cannot be bundled is refused before anything is written.
		bundles := make([]*bundle.Bundle, len(builds))
		for i, build := range builds {
			bundles[i], err = bundle.New(build.Policy, target)
			if err != nil {
				return err
			}
		}
		plan, err := generateToCompile(command.Context(), config, path, *out)
		if err != nil {
			return err
		}
		for i, build := range builds {
			if err := writeBundle(command.Context(), plan, build, bundles[i]); err != nil {
				return err
			}
		}
		printWarnings(config)
		return nil
	})
}

// prepareGo returns the system that Go compiles for. It also keeps Go from recording
// the state of a repository in the binary, which would give each checkout other bytes.
func prepareGo(ctx context.Context) (bundle.Target, error) {
	listed, err := exec.CommandContext(ctx, "go", "env", "-json", "GOOS", "GOARCH", "GOFLAGS").Output()
	if err != nil {
		return bundle.Target{}, fmt.Errorf(`bundling a server needs Go, and "go env" failed: %w`, err)
	}
	var settings struct{ GOOS, GOARCH, GOFLAGS string }
	if err := json.Unmarshal(listed, &settings); err != nil {
		return bundle.Target{}, fmt.Errorf(`reading the output of "go env": %w`, err)
	}
	target := bundle.Target{OS: settings.GOOS, Arch: settings.GOARCH}
	return target, os.Setenv("GOFLAGS", settings.GOFLAGS+" -buildvcs=false")
}

// writeBundle tests and compiles a build, and writes its bundle beside the binary.
func writeBundle(ctx context.Context, plan *generator.Plan, build *dsl.Build, b *bundle.Bundle) error {
	binary, err := testAndCompile(ctx, plan, build)
	if err != nil {
		return err
	}
	archive, err := b.Pack(binary, filepath.Join(plan.Dir, bundle.PageFile))
	if err != nil {
		return err
	}
	name := filepath.Join(filepath.Dir(binary), build.Policy.Build+".mcpb")
	if err := writeAtomically(name, archive, nil); err != nil {
		return err
	}
	fmt.Printf("\nBundled %s\n%s", name, b.Summary())
	return nil
}
