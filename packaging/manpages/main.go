// Manpages writes a man page for each of sidereal's commands into a folder.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/sidereal-scheduler/sidereal/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages FOLDER")
	}
	root := cli.Commands()
	escape(root)
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Sidereal", Manual: "Sidereal Manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// escape keeps help text, which is plain, from being read as Markdown.
func escape(cmd *cobra.Command) {
	cmd.DisableAutoGenTag = true
	cmd.Long = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`).Replace(cmd.Long)
	for _, sub := range cmd.Commands() {
		escape(sub)
	}
}
