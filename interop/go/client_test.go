// Package interop tests the broker at AMQP_URL with Azure's go-amqp.
package interop

import (
	"context"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

const end = "the end"

// client is a connection with one session, whose calls fail the test on an error.
type client struct {
	*testing.T
	ctx        context.Context
	connection *amqp.Conn
	session    *amqp.Session
	// queue is a name that only this test uses.
	queue string
}

func connect(t *testing.T, options *amqp.ConnOptions) *client {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	t.Cleanup(cancel)
	queue := os.Getenv("AMQP_PREFIX") + "." + strings.ReplaceAll(t.Name(), "/", ".")
	c := &client{T: t, ctx: ctx, queue: queue}
	var err error
	c.connection, err = amqp.Dial(ctx, os.Getenv("AMQP_URL"), options)
	c.must(err)
	t.Cleanup(func() { c.must(c.connection.Close()) })
	c.session, err = c.connection.NewSession(ctx, nil)
	c.must(err)
	return c
}

func (c *client) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *client) equal(actual, expected any) {
	c.Helper()
	if !reflect.DeepEqual(actual, expected) {
		c.Fatalf("got %#v, expected %#v", actual, expected)
	}
}

func (c *client) sender(address string, options *amqp.SenderOptions) *amqp.Sender {
	c.Helper()
	sender, err := c.session.NewSender(c.ctx, address, options)
	c.must(err)
	return sender
}

func (c *client) send(address string, messages ...*amqp.Message) {
	c.Helper()
	sender := c.sender(address, nil)
	for _, message := range messages {
		c.must(sender.Send(c.ctx, message, nil))
	}
	c.must(sender.Close(c.ctx))
}

func (c *client) receiver(address string, options *amqp.ReceiverOptions) *amqp.Receiver {
	c.Helper()
	receiver, err := c.session.NewReceiver(c.ctx, address, options)
	c.must(err)
	return receiver
}

func (c *client) next(receiver *amqp.Receiver) *amqp.Message {
	c.Helper()
	message, err := receiver.Receive(c.ctx, nil)
	c.must(err)
	return message
}

func (c *client) take(receiver *amqp.Receiver) *amqp.Message {
	c.Helper()
	message := c.next(receiver)
	c.must(receiver.AcceptMessage(c.ctx, message))
	return message
}

// expectQueued empties the queue. A last message marks the end, so that nothing waits for silence.
func (c *client) expectQueued(values ...any) {
	c.Helper()
	c.send(c.queue, &amqp.Message{Value: end})
	receiver := c.receiver(c.queue, nil)
	for _, value := range append(values, end) {
		c.equal(c.take(receiver).Value, value)
	}
	c.must(receiver.Close(c.ctx))
}

func selecting(selector string) *amqp.ReceiverOptions {
	return &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewSelectorFilter(selector)}}
}
