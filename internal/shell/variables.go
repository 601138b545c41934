package shell

import (
	"maps"
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// Variables lists, in sorted order, the variables that a script expands: $NAME,
// ${NAME}, ${NAME:-x}, $((NAME + 1)) and the like. It includes the scripts given
// to eval, trap and sh -c. For a script with a syntax error, it lists each name
// that follows a $.
func Variables(script string) []string { return Parse(script).Variables() }

// Variables is like the function [Variables], for a parsed script.
func (s *Script) Variables() []string {
	names := map[string]bool{}
	s.addVariables(names)
	maps.DeleteFunc(names, func(name string, _ bool) bool { return !syntax.ValidName(name) })
	return slices.Sorted(maps.Keys(names))
}

var dollarName = regexp.MustCompile(`\$(?:\{[#!]?)?(\w+)`)

func (s *Script) addVariables(names map[string]bool) {
	if s.err != nil {
		for _, match := range dollarName.FindAllStringSubmatch(s.text, -1) {
			names[match[1]] = true
		}
	}
	// In arithmetic, a name needs no $.
	addOperands := func(operands ...syntax.ArithmExpr) {
		for _, operand := range operands {
			if word, ok := operand.(*syntax.Word); ok {
				names[word.Lit()] = true
			}
		}
	}
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param != nil {
				names[node.Param.Value] = true
			}
		case *syntax.ArithmExp:
			addOperands(node.X)
		case *syntax.ArithmCmd:
			addOperands(node.X)
		case *syntax.ParenArithm:
			addOperands(node.X)
		case *syntax.UnaryArithm:
			addOperands(node.X)
		case *syntax.BinaryArithm:
			addOperands(node.X, node.Y)
		case *syntax.CallExpr:
			for _, text := range evaluated(arguments(node)) {
				parse(text, s.depth+1).addVariables(names)
			}
		}
	}
	for _, invocation := range s.Invocations() {
		invocation.Script.addVariables(names)
	}
}
