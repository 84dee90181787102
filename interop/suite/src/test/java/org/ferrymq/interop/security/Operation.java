package org.ferrymq.interop.security;

/** What a visitor tries with a destination's name. */
enum Operation {
    CONNECT, SEND, PUBLISH, CONSUME, BROWSE, SUBSCRIBE, SUBSCRIBE_DURABLY, CREATE_TEMPORARY, DELETE, MANAGE
}
