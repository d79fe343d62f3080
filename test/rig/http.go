package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// fetch returns the body of a plain HTTP request. Any status but 200 is an error.
func fetch(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func probe(ctx context.Context, url string) error {
	_, err := fetch(ctx, http.MethodGet, url, "")
	return err
}

func post(ctx context.Context, url, body string) error {
	_, err := fetch(ctx, http.MethodPost, url, body)
	return err
}
