package cli

import "testing"

func TestCommandLineStaysText(t *testing.T) {
	got := CommandLine("fit", "my data.csv", "--set", "agent.edges=[3]", "it's\n$(x)", "")
	if want := `fit 'my data.csv' --set 'agent.edges=[3]' '"it'\''s\n$(x)"' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
