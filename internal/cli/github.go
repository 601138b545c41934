package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// annotate prints problems as GitHub Actions' workflow commands. level is error or warning.
func (c *console) annotate(level string, problems config.Problems) {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, p := range problems {
		place := "file=" + property.Replace(filepath.Clean(p.Pos.File))
		if p.Pos.Line > 0 {
			place += fmt.Sprint(",line=", p.Pos.Line)
		}
		if p.Pos.Column > 0 {
			place += fmt.Sprint(",col=", p.Pos.Column)
		}
		c.printf("::%s %s::%s", level, place, message.Replace(config.Problem{Cause: p.Cause, Remedy: p.Remedy}.Error()))
	}
}

// printCheckForGitHub prints only annotations. The Actions runner looks for commands in both
// stdout and stderr, so no line may start with a job's or a file's name.
func (c *console) printCheckForGitHub(cfg *config.Config, err error) error {
	if problems, ok := errors.AsType[config.Problems](err); ok {
		c.annotate("error", problems)
		return fmt.Errorf("the config has %s", show.Count(len(problems), "error"))
	}
	if err == nil {
		c.annotate("warning", cfg.Warnings(now()))
	}
	return err
}
