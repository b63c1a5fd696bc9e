/* A thread that reads what the machine does besides the program, and how fast it is. */
#pragma once

/* Before the capture closes. */
void machine_load_stop(void);
