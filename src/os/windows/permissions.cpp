#include "os/permissions.hpp"

#include "os/file_system.hpp"
#include "os/host.hpp"
#include "os/windows/access_lists.hpp"

// They need windows.h first.
#include <aclapi.h>
#include <sddl.h>

// An access list may name anyone, so an output is as private as a history only by being its owner's alone.
namespace gpufacts {
namespace {

bool are_outputs_private = false;

windows::SecurityDescriptor descriptor_of(const std::string& path) {
  void* descriptor = nullptr;
  GetNamedSecurityInfoW(windows::wide(path).c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr,
                        nullptr, nullptr, &descriptor);
  return windows::SecurityDescriptor(descriptor);
}

/// Whether its list was set on purpose, and does not just come from its folder.
bool is_protected(const windows::SecurityDescriptor& descriptor) {
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  DWORD revision = 0;
  return descriptor && GetSecurityDescriptorControl(descriptor.get(), &control, &revision) != 0 &&
         (control & SE_DACL_PROTECTED) != 0;
}

/// SetNamedSecurityInfo could add the folder's entries to it.
bool give_list_of(const windows::SecurityDescriptor& descriptor, const std::string& path) {
  return (descriptor &&
          SetFileSecurityW(windows::wide(path).c_str(), DACL_SECURITY_INFORMATION, descriptor.get()) != 0) ||
         windows::failed();
}

}  // namespace

windows::SecurityDescriptor windows::owner_only_descriptor() {
  const std::wstring text = wide("D:P(A;;FA;;;" + own_user_id().text + ")");
  void* descriptor = nullptr;
  if (ConvertStringSecurityDescriptorToSecurityDescriptorW(text.c_str(), SDDL_REVISION_1, &descriptor, nullptr) == 0)
    throw Error(ErrorCode::failed, "cannot make a file private: " + last_error_text());
  return SecurityDescriptor(descriptor);
}

void keep_outputs_as_private_as(const std::string& /*path*/) { keep_outputs_private(); }

void keep_outputs_private() { are_outputs_private = true; }

Audience audience_of_a_new_output() { return are_outputs_private ? Audience::owner_only : Audience::usual; }

// It was made with its audience's.
void give_usual_permissions(const FileHandle& /*new_output*/) {}

bool take_permissions_of(const std::string& path, const FileHandle& output) {
  return are_outputs_private || give_list_of(descriptor_of(path), current_path_of(output).value_or(""));
}

bool imitate(const std::string& path, const FileHandle& draft) {
  BY_HANDLE_FILE_INFORMATION facts{};
  const FileHandle existing = open_to_read(path);
  return existing.is_open() && GetFileInformationByHandle(windows::native(existing), &facts) != 0 &&
         facts.nNumberOfLinks == 1 && take_permissions_of(path, draft);
}

bool narrow_permissions(const FileHandle& output) {
  const std::optional<std::string> path = are_outputs_private ? current_path_of(output) : std::nullopt;
  return !path || give_list_of(windows::owner_only_descriptor(), *path);
}

void copy_permissions(const std::string& from, const std::string& to) { give_list_of(descriptor_of(from), to); }

void prepare_side_file(const std::string& path) { open_file(path, Opening::create, Audience::owner_only); }

void inherit_permissions(const FileHandle& from, const FileHandle& to) {
  copy_permissions(current_path_of(from).value_or(""), current_path_of(to).value_or(""));
}

void make_private_unless_shared(const FileHandle& file) {
  const std::string path = current_path_of(file).value_or("");
  if (!is_protected(descriptor_of(path))) give_list_of(windows::owner_only_descriptor(), path);
}

}  // namespace gpufacts
