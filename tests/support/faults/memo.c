/* What second-library needs. */
static void *volatile remembered;

void remember(void *module) { remembered = module; }
void *recall(void) { return remembered; }
