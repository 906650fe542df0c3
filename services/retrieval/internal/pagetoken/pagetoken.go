// Package pagetoken writes where a next page starts as text that a caller passes back.
package pagetoken

import (
	"encoding/base64"
	"encoding/json"
)

// Write encodes a cursor.
func Write(cursor any) (string, error) {
	data, err := json.Marshal(cursor)
	return base64.RawURLEncoding.EncodeToString(data), err
}

// Read fills in a cursor, and reports whether the token held one.
func Read(token string, cursor any) bool {
	data, err := base64.RawURLEncoding.DecodeString(token)
	return err == nil && json.Unmarshal(data, cursor) == nil
}
