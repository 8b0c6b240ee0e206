// Command library asks Claude one question through Stopscope's transport.
//
//	export ANTHROPIC_API_KEY=… OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4381
//	go run -C examples/library . "Why is the sky blue?"
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/instrument/otlp"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("give a question")
	}
	if err := ask(context.Background(), strings.Join(os.Args[1:], " "), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func ask(ctx context.Context, question string, out io.Writer) (err error) {
	shutdown, err := otlp.Setup(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shutdown(ctx)) }()

	base := http.DefaultTransport.(*http.Transport).Clone()
	base.ResponseHeaderTimeout = 10 * time.Minute // as in the SDK's own client, which this replaces
	transport := instrument.NewTransport(base, instrument.WithLabels("team"), instrument.WithLogger(zerolog.New(os.Stderr)))
	client := anthropic.NewClient(option.WithHTTPClient(&http.Client{Transport: transport}))

	message, err := client.Messages.New(instrument.ContextWithLabel(ctx, "team", "examples"), anthropic.MessageNewParams{
		Model:     anthropic.ModelClaudeHaiku4_5,
		MaxTokens: 300,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
	})
	if err != nil {
		return err
	}
	for _, block := range message.Content {
		fmt.Fprintln(out, block.Text)
	}
	fmt.Fprintln(out, "stop reason:", message.StopReason)
	return nil
}
