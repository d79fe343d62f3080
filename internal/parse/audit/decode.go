package audit

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	lenient = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

	// retyped also reads values to which an exporter has given another type.
	retyped = json.JoinOptions(lenient, json.WithUnmarshalers(json.JoinUnmarshalers(
		column[user](), column[objectRef](), column[status](), column[gkeResource](), column[map[string]string](), column[*object](),
		json.UnmarshalFromFunc(wholeNumber),
	)))
)

// decode reads JSON into a zero value. It allows for retyped values only once it has met one, because that is slower.
func decode[T any](raw []byte, into *T) error {
	err := json.Unmarshal(raw, into, lenient)
	if _, mismatch := errors.AsType[*json.SemanticError](err); mismatch {
		*into = *new(T)
		return json.Unmarshal(raw, into, retyped)
	}
	return err
}

// column reads an object that AKS's tables give as JSON in a string.
func column[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *T) error {
		if decoder.PeekKind() != '"' {
			return errors.ErrUnsupported // The library then decodes it as usual.
		}
		token, err := decoder.ReadToken()
		if err != nil || !strings.HasPrefix(token.String(), "{") {
			return err
		}
		return json.Unmarshal([]byte(token.String()), into, lenient)
	})
}

// wholeNumber reads 200 also from "200" and 200.0.
func wholeNumber(decoder *jsontext.Decoder, into *int) error {
	if kind := decoder.PeekKind(); kind != '"' && kind != '0' {
		return errors.ErrUnsupported
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	*into, err = strconv.Atoi(strings.TrimSuffix(token.String(), ".0"))
	return err
}

// annotations is empty unless it has one about a webhook or about latency. Most events have only those of authorization.
type annotations struct{ value map[string]string }

func (a *annotations) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	raw, err := decoder.ReadValue()
	if err != nil || (!bytes.Contains(raw, []byte("webhook.admission")) && !bytes.Contains(raw, []byte("apiserver.latency"))) {
		return err
	}
	return decode(raw, &a.value)
}
