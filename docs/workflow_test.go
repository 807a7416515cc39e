package docs

import (
	"os"
	"os/exec"
	"testing"
)

func TestTheProjectsOwnWorkflowPassesActionlint(t *testing.T) {
	if _, err := exec.LookPath("actionlint"); err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		t.Skip(err)
	}
	printed, err := exec.Command("actionlint", "../.github/workflows/test.yml").CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, printed)
	}
}
