package scripted

import "encoding/json"

func typed(role string, answer object) Turn {
	text, err := json.Marshal(answer)
	if err != nil {
		panic(err)
	}
	return Turn{Role: role, Text: string(text)}
}

// Concepts plans these searches.
func Concepts(searches ...string) Turn {
	return typed("concepts", object{"searches": searches, "files": []string{}})
}

// Ask is the Solver asking the Analyzer.
func Ask(question string) Turn {
	return typed("solver", object{"root_cause": "not known yet", "question": question})
}

// Edit is one edit of the Solver's.
type Edit struct {
	Path    string `json:"path"`
	Search  string `json:"search"`
	Replace string `json:"replace"`
}

// Propose is the Solver giving edits.
func Propose(rootCause string, edits ...Edit) Turn {
	return typed("solver", object{"root_cause": rootCause, "edits": edits})
}

// Approve is the Critic approving.
func Approve(comments string) Turn {
	return typed("critic", object{"comments": comments, "decision": "approve"})
}

// Revise is the Critic asking for changes.
func Revise(comments string) Turn {
	return typed("critic", object{"comments": comments, "decision": "revise"})
}

// Pick is the model reordering suspects, which it counts from 1.
func Pick(files, functions []int) Turn {
	return typed("rerank", object{"cause": "it is there", "files": files, "functions": functions})
}
