package org.ferrymq.bench.load;

import java.util.HashMap;
import java.util.Map;

/** Words of the form {@code name=value}. */
public final class Arguments {
    private final Map<String, String> values = new HashMap<>();

    public Arguments(String... words) {
        for (String word : words) {
            String[] parts = word.split("=", 2);
            values.put(parts[0], parts.length == 2 ? parts[1] : null);
        }
    }

    public String text(String name) {
        String value = values.get(name);
        if (value == null) {
            throw new IllegalArgumentException("argument '" + name + "' is missing; pass " + name + "=VALUE");
        }
        return value;
    }

    public int number(String name) {
        return Integer.parseInt(text(name));
    }
}
