/* Follows the program into those that it runs. The agent is inherited through the environment; when
 * a child is given one without it, the agent adds itself, and takes itself out again on arrival. */
#pragma once

void exec_resolve(void);
/* The value of AGENT_VARIABLE, or NULL. */
const char *exec_find_settings(void);
/* Before the program can change its environment. */
void exec_remember_environment(void);
