package lang

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

func checkJSON(source string) ([]SyntaxError, error) {
	err := json.Unmarshal([]byte(source), new(json.RawMessage))
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := source[:max(bad.Offset-1, 0)]
		return []SyntaxError{{Line: 1 + strings.Count(before, "\n"), Message: bad.Error()}}, nil
	}
	return nil, err
}

func checkJSONC(source string) ([]SyntaxError, error) {
	// A line comment must end in a line feed.
	_, err := hujson.Parse([]byte(source + "\n"))
	return located(err), nil
}

func checkYAML(source string) ([]SyntaxError, error) {
	// Decoding to nodes accepts any tag, and does not expand aliases.
	for decoder := yaml.NewDecoder(strings.NewReader(source)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return located(err), nil
		}
	}
}

func checkTOML(source string) ([]SyntaxError, error) {
	err := toml.Unmarshal([]byte(source), new(map[string]any))
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return []SyntaxError{{Line: line, Message: bad.Error()}}, nil
	}
	return located(err), nil
}

// located converts the error of a parser that gives the line only in its message.
func located(err error) []SyntaxError {
	if err == nil {
		return nil
	}
	found := SyntaxError{Line: 1, Message: err.Error()}
	if m := regexp.MustCompile(`^\w+: line (\d+)[^:]*: (.*)`).FindStringSubmatch(found.Message); m != nil {
		found.Line, _ = strconv.Atoi(m[1])
		found.Message = m[2]
	}
	return []SyntaxError{found}
}
