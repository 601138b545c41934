//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/python"
)

const typedCommandsPlugin = `#!/usr/bin/python3
import os, sys
from dataclasses import dataclass
sys.path.insert(0, os.environ["SIDEREAL_PLUGIN_DIR"])
from sidereal_plugin import Refused, serve

@dataclass
class Relay:
    def run(self, run):
        run.scheduler.enqueue("show", inputs=run.inputs)
        run.scheduler.add_trigger("show", "once", at="+1ms", inputs={"id": 7, "tags": [], "note": "true"})
        try:
            run.scheduler.enqueue("show", inputs={"id": "7"})
        except Refused as error:
            print(error)

serve(Relay)
`

func TestARunQueuesRunsAndAddsTriggersWithTypedInputs(t *testing.T) {
	t.Parallel()
	if exec.Command("/usr/bin/python3", "-c", "import grpc, google.protobuf").Run() != nil {
		skipUnlessCI(t, "needs Debian's python3-grpcio and python3-protobuf")
	}
	s := newTestDir(t, `jobs:
  - name: relay
    plugin: relay
    inputs: &inputs {id: {type: integer}, tags: {type: array}, note: {type: string}}
  - name: show
    inputs: *inputs
    partition_by: id
    command: echo "$SIDEREAL_PARTITION $SIDEREAL_INPUT_TAGS $SIDEREAL_INPUT_NOTE"
`)
	s.writeWithMode("plugins/sidereal-plugin-relay", strings.NewReader(typedCommandsPlugin), 0o755)
	must(t, os.CopyFS(s.path("plugins"), python.SDK))
	e := s.start()
	output := s.output("trigger", "relay", "--wait", "--input", "id=12345678901234567890", "--input", `tags=["é",null,1.5]`, "--input", "note=42")
	if !strings.Contains(output, `the input id must be a whole number, not "7"`) {
		t.Errorf("the output is\n%s", output)
	}
	for partition, want := range map[string]string{"12345678901234567890": `12345678901234567890 ["é",null,1.5] 42`, "7": "7 [] true"} {
		s.until("the partition "+partition+" has run", func() bool {
			return strings.Contains(s.output("runs", "show", "--status", "succeeded"), " "+partition+" ")
		})
		e.expectPrints("logs show --partition "+partition, want)
	}
	e.stop()
}
