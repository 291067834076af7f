#include "os/private_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "os/files.hpp"

namespace gpufacts {

Descriptor claim_private_file(const std::string& path) {
  if (path == "-" || (file_size(path) && !is_regular_file(path)))
    throw Error(ErrorCode::bad_input, "it must be a regular file");
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file.is_open()) {
    const bool may_pass = errno == ENOSPC || errno == EDQUOT || errno == EIO;
    throw Error(may_pass ? ErrorCode::failed : ErrorCode::bad_input, error_text(errno));
  }
  // SQLite locks only bytes far into the file.
  struct flock first_byte {};
  first_byte.l_type = F_WRLCK;
  first_byte.l_len = 1;
  if (fcntl(file.number(), F_OFD_SETLK, &first_byte) != 0 && (errno == EAGAIN || errno == EACCES))
    throw Error(ErrorCode::bad_input, "another program is writing to it");
  if (file_size(path) == 0) fchmod(file.number(), S_IRUSR | S_IWUSR);
  return file;
}

}  // namespace gpufacts
