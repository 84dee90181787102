package org.ferrymq.interop.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;

/** Marks behaviour that ActiveMQ does not share. The build leaves these tests out on Classic and on Artemis. */
@Tag("ferrymq-only")
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
public @interface FerryMqOnly {}
