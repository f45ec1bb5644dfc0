package cli

import (
	"strconv"
	"strings"
	"unicode"
)

func needsQuotes(c rune) bool {
	return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_./=:,+-", c)
}

// CommandLine returns arguments as a POSIX shell would take them, on one line.
func CommandLine(arguments ...string) string {
	words := make([]string, len(arguments))
	for i, word := range arguments {
		if strings.ContainsFunc(word, func(c rune) bool { return !strconv.IsPrint(c) }) {
			word = strconv.Quote(word)
		}
		if words[i] = strings.ToValidUTF8(word, "\uFFFD"); word == "" || strings.ContainsFunc(word, needsQuotes) {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
