package interop

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

func TestSigningIn(t *testing.T) {
	ways := map[string]amqp.SASLType{
		"plain":     amqp.SASLTypePlain("ann", "secret"),
		"anonymous": amqp.SASLTypeAnonymous(),
		"none":      nil,
	}
	for name, sasl := range ways {
		options := &amqp.ConnOptions{SASLType: sasl}
		t.Run(name, func(t *testing.T) {
			c := connect(t, options)
			c.send(c.queue, &amqp.Message{Value: "hello"})
			c.expectQueued("hello")
		})
	}
}

func TestBodiesKeepTheirTypes(t *testing.T) {
	c := connect(t, nil)
	values := []any{
		"größe 🚢", true, int8(-1), uint16(2), int32(-3), uint64(1 << 63), float32(0.5), []byte{0, 255},
		amqp.UUID{7}, []int32{1, 2}, []any{"a", int64(1)}, map[string]any{"a": map[string]any{"b": 0.25}},
	}
	for _, value := range values {
		c.send(c.queue, &amqp.Message{Value: value})
	}
	c.expectQueued(values...)
}

func TestBareMessageAndFooterPassUnchanged(t *testing.T) {
	c := connect(t, nil)
	subject := "größe"
	sent := &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true, Priority: 7},
		Properties:            &amqp.MessageProperties{MessageID: amqp.UUID{1}, CorrelationID: uint64(9), Subject: &subject},
		ApplicationProperties: map[string]any{"text": "船", "byte": uint8(200), "flag": true},
		Sequence:              [][]any{{"a", int64(1)}, {false}},
		Footer:                amqp.Annotations{"x-opt-sum": int64(5)},
	}
	c.send(c.queue, sent)
	received := c.take(c.receiver(c.queue, nil))
	c.equal([]any{received.Header.Durable, received.Header.Priority}, []any{true, uint8(7)})
	c.equal(received.Properties, sent.Properties)
	c.equal(received.ApplicationProperties, sent.ApplicationProperties)
	c.equal(received.Sequence, sent.Sequence)
	c.equal(received.Footer, sent.Footer)
}

func TestPresettledMessagesAreGoneOnceSent(t *testing.T) {
	c := connect(t, nil)
	settled := amqp.SenderSettleModeSettled.Ptr()
	sender := c.sender(c.queue, &amqp.SenderOptions{SettlementMode: settled})
	c.must(sender.Send(c.ctx, &amqp.Message{Value: "once"}, nil))
	receiver := c.receiver(c.queue, &amqp.ReceiverOptions{RequestedSenderSettleMode: settled})
	c.equal(c.next(receiver).Value, "once")
	c.must(receiver.Close(c.ctx))
	c.expectQueued()
}

func TestOnlyAFailedDeliveryCountsAndARejectedOneIsADeadLetter(t *testing.T) {
	c := connect(t, nil)
	c.send(c.queue, &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true},
		ApplicationProperties: map[string]any{"test": c.queue},
		Value:                 "poison",
	})
	receiver := c.receiver(c.queue, nil)
	delivery := func(count uint32) *amqp.Message {
		message := c.next(receiver)
		c.equal(message.Header.DeliveryCount, count)
		return message
	}
	c.must(receiver.ReleaseMessage(c.ctx, delivery(0)))
	c.must(receiver.ModifyMessage(c.ctx, delivery(0), &amqp.ModifyMessageOptions{DeliveryFailed: true}))
	c.must(receiver.RejectMessage(c.ctx, delivery(1), &amqp.Error{Condition: amqp.ErrCondDecodeError}))
	c.must(receiver.Close(c.ctx))
	c.equal(c.take(c.receiver("ActiveMQ.DLQ", selecting("test = '"+c.queue+"'"))).Value, "poison")
	c.expectQueued()
}

func TestUndeliverableHereGoesToAnotherReceiver(t *testing.T) {
	c := connect(t, nil)
	c.send(c.queue, &amqp.Message{Value: "unwanted"}, &amqp.Message{Value: "wanted"})
	receiver := c.receiver(c.queue, nil)
	c.must(receiver.ModifyMessage(c.ctx, c.next(receiver), &amqp.ModifyMessageOptions{UndeliverableHere: true}))
	c.equal(c.take(receiver).Value, "wanted")
	c.equal(c.take(c.receiver(c.queue, nil)).Value, "unwanted")
}

func TestMessagesSpanFrames(t *testing.T) {
	for size, frameSize := range map[int]uint32{20_000: 1024, 8_000_000: 65_536} {
		body, options := bytes.Repeat([]byte("five!"), size/5), &amqp.ConnOptions{MaxFrameSize: frameSize}
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			c := connect(t, options)
			c.send(c.queue, amqp.NewMessage(body))
			c.equal(bytes.Equal(c.take(c.receiver(c.queue, nil)).GetData(), body), true)
		})
	}
}

// There are more messages than the credit and the session windows that either side starts with.
func TestAStreamKeepsItsOrder(t *testing.T) {
	const count = 12_000
	c := connect(t, nil)
	receiver, sender := c.receiver(c.queue, &amqp.ReceiverOptions{Credit: 100}), c.sender(c.queue, nil)
	var receipts []amqp.SendReceipt
	for number := int64(0); number < count; number++ {
		receipt, err := sender.SendWithReceipt(c.ctx, &amqp.Message{Value: number}, nil)
		c.must(err)
		receipts = append(receipts, receipt)
	}
	for number := range receipts {
		state, err := receipts[number].Wait(c.ctx)
		c.must(err)
		c.equal(state, &amqp.StateAccepted{})
		c.equal(c.take(receiver).Value, int64(number))
	}
}

func TestSelectorLeavesTheRest(t *testing.T) {
	c := connect(t, nil)
	for _, colour := range []string{"red", "blue"} {
		c.send(c.queue, &amqp.Message{Value: colour, ApplicationProperties: map[string]any{"colour": colour}})
	}
	receiver := c.receiver(c.queue, selecting("colour = 'blue'"))
	c.equal(c.take(receiver).Value, "blue")
	c.must(receiver.Close(c.ctx))
	c.expectQueued("red")
}

func TestReplyReachesADynamicAddress(t *testing.T) {
	c, server := connect(t, nil), connect(t, nil)
	replies := c.receiver("", &amqp.ReceiverOptions{DynamicAddress: true})
	address := replies.Address()
	c.send(c.queue, &amqp.Message{Value: "ping", Properties: &amqp.MessageProperties{ReplyTo: &address}})
	request := server.take(server.receiver(c.queue, nil))
	server.send(*request.Properties.ReplyTo, &amqp.Message{Value: "pong"})
	c.equal(c.take(replies).Value, "pong")
}

func TestDurableSubscriptionOutlivesItsConnection(t *testing.T) {
	c := connect(t, nil)
	topic, container := "topic://"+c.queue, &amqp.ConnOptions{ContainerID: c.queue}
	subscription := &amqp.ReceiverOptions{
		Name:               "news",
		SourceDurability:   amqp.DurabilityUnsettledState,
		SourceExpiryPolicy: amqp.ExpiryPolicyNever,
	}
	first := connect(t, container)
	first.receiver(topic, subscription)
	c.must(first.session.Close(c.ctx))
	c.must(first.connection.Close())
	c.send(topic, &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Value: "kept"})
	second := connect(t, container)
	c.equal(second.take(second.receiver(topic, subscription)).Value, "kept")
}

func TestRefusedLinkLeavesTheSession(t *testing.T) {
	c := connect(t, nil)
	_, err := c.session.NewReceiver(c.ctx, c.queue, selecting("a = = 1"))
	var refusal *amqp.Error
	if !errors.As(err, &refusal) {
		t.Fatalf("got %v, expected the broker's error", err)
	}
	c.equal(refusal.Condition, amqp.ErrCondInvalidField)
	c.expectQueued()
}

func TestIdleConnectionIsKeptAlive(t *testing.T) {
	c := connect(t, &amqp.ConnOptions{IdleTimeout: 2 * time.Second})
	select {
	case <-c.connection.Done():
		t.Fatal(c.connection.Err())
	case <-time.After(3 * time.Second):
		c.expectQueued()
	}
}
