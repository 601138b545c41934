package shell

import "mvdan.cc/sh/v3/syntax"

// Commands lists the name and arguments of each simple command, in order and
// with quotes removed. It leaves out the commands inside substitutions. Each
// expansion appears as U+FFFC.
func (s *Script) Commands() [][]string {
	var commands [][]string
	syntax.Walk(s.file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word:
			return false
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				commands = append(commands, arguments(node))
			}
		}
		return true
	})
	return commands
}
