package cli

import "github.com/spf13/cobra"

func newCompletion(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completion script",
		Long:  "Print a script that makes the shell complete commands, flags and job names.",
		Example: `  source <(sidereal completion bash)
  sidereal completion zsh > "${fpath[1]}/_sidereal"
  sidereal completion fish > ~/.config/fish/completions/sidereal.fish`,
		Args:      expectArgs("a shell: bash, zsh or fish"),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(c.out, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(c.out)
			case "fish":
				return cmd.Root().GenFishCompletion(c.out, true)
			}
			return usagef("there is no completion for %q; use bash, zsh or fish", args[0])
		},
	}
}
