/* Touching a mapped file that something else has cut short raises SIGBUS. That must end the recording, and not the
 * program. */
#pragma once

/* Call it now and then: Python's faulthandler and torch's loader workers put handlers of their own in its place. */
void catch_bus_errors(void);
