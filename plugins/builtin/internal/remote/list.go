package remote

import "encoding/json"

// UnmarshalList reads a JSON list, or one value as a list of one.
func UnmarshalList[T any](data []byte, list *[]T) error {
	if data[0] == '[' {
		return json.Unmarshal(data, list)
	}
	*list = make([]T, 1)
	return json.Unmarshal(data, &(*list)[0])
}
