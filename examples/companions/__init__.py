"""An example plug-in. This file lets its test import it; Stoker itself does not need one."""
