package org.ferrymq.interop.security;

/** Who connects. Each broker of these tests knows the first two, and lets the third in as a guest. */
enum Visitor {
    MEMBER("mia", "secret"),
    OUTSIDER("otto", "pässwörd"),
    ANONYMOUS(null, null),
    WRONG_PASSWORD("mia", "guess"),
    UNKNOWN("nobody", "secret");

    final String user;
    final String password;

    Visitor(String user, String password) {
        this.user = user;
        this.password = password;
    }
}
