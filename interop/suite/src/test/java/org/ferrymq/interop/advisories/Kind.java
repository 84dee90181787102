package org.ferrymq.interop.advisories;

/** The kinds of destination. */
enum Kind {
    QUEUE("Queue"), TOPIC("Topic"), TEMP_QUEUE("TempQueue"), TEMP_TOPIC("TempTopic");

    private final String word;

    Kind(String word) {
        this.word = word;
    }

    /** How the names of most advisory topics spell this kind. */
    String word() {
        return word;
    }

    /** How the Consumer, Producer, Expired and NoConsumer topics spell it: they do not set temporary ones apart. */
    String plainWord() {
        return word.replace("Temp", "");
    }
}
