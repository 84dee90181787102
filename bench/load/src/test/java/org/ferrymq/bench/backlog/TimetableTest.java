package org.ferrymq.bench.backlog;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

class TimetableTest {
    private final Timetable timetable = new Timetable(2);

    @Test
    void arrivalBeforeTheDueTimeIsEarly() {
        timetable.due(0, 100, 105);
        timetable.due(1, 101, 106);
        timetable.arrived(0, 99);
        timetable.arrived(1, 108);
        assertEquals(1, timetable.early());
        assertArrayEquals(new double[] {0, 7}, timetable.lateness());
    }

    @Test
    void onlyMessagesWhoseSpansLieApartCanOvertake() {
        timetable.due(0, 100, 110);
        timetable.due(1, 105, 106);
        timetable.arrived(1, 120);
        timetable.arrived(0, 120);
        assertEquals(0, timetable.overtaken());
        timetable.due(0, 100, 101);
        assertEquals(1, timetable.overtaken());
    }

    @Test
    void secondArrivalIsDuplicate() {
        timetable.arrived(0, 100);
        assertThrows(IllegalStateException.class, () -> timetable.arrived(0, 101));
    }
}
