package org.ferrymq.interop.security;

/** Who connects. Each broker of these tests knows the first two, and lets the third in as a guest. */
enum Visitor {
    MEMBER("mia", "secret", "app"),
    OUTSIDER("otto", "pässwörd", "broker"),
    ANONYMOUS(null, null, "nobody"),
    WRONG_PASSWORD("mia", "guess", "nobody"),
    UNKNOWN("nobody", "secret", "thief");

    static final String ROLES = "members = mia\noutsiders = otto\n";
    static final String SUBJECTS = "mia = CN=app\notto = CN=broker\n";

    final String user;
    final String password;
    /** Whose certificate it shows to a broker that asks for one. */
    final String holder;

    Visitor(String user, String password, String holder) {
        this.user = user;
        this.password = password;
        this.holder = holder;
    }

    /** One who is known by a certificate gives no name and no password beside it. */
    Visitor beside(boolean certificate) {
        return certificate && (this == MEMBER || this == OUTSIDER) ? ANONYMOUS : this;
    }
}
